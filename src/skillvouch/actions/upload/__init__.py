"""Judging an upload: a folder, an archive or bytes that a stranger sent."""
