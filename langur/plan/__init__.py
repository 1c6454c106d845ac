"""The plan language: text in, calls out. No I/O, clock or asyncio.

`syntax`, `scopes` and `checker` refuse what cannot keep Python's meaning. `lift` gives each action call a
statement of its own, `heap` finds the statements that share an object, and `compiler` makes the `program`.
`outline` shows a program as graph nodes, and `walk` runs it on a `machine`.
"""
