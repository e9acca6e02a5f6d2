"""The course's files, with their solutions. `exercises.start` replaces the solutions with blanks.

Students keep folders that earlier versions wrote, so names, signatures and solutions must not
change. Docstrings and comments may change: neither the grader nor the check for copies reads them.
"""
