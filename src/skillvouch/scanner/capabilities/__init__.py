"""What a unit's code can do, in any language, from its tokens.

pieces.py finds the code and comments.py blanks what does not run. signs.py, home.py and hosts.py find the
tokens that matter, and tokens.py adds them up: to facts (facts.py) and to warnings (pairs.py). unit.py is the
pass over a whole unit.
"""
