"""The lethal trifecta: which units combine private data, untrusted input and a way to send data out."""
