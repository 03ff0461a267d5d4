"""One file per agent: its folders, its name lookup and its hook protocol."""
