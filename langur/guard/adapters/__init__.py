"""Guard the tools of other frameworks. Each module imports its framework, and has one function, `guard_tool`."""
