"""The lock under which exact work is done.

mpmath has one working precision for the whole process. We change it, and so does sympy whenever it
wants the sign of a number. Two threads that do so at once spoil each other's digits.
"""

import os
import threading

lock = threading.RLock()
#: Held while warnings are turned off, since their filters too belong to the whole process.
warnings_lock = threading.RLock()

if os.name == "posix":
    # A child that was forked while another thread held the lock would wait for ever.
    for each in (warnings_lock, lock):
        os.register_at_fork(
            before=each.acquire, after_in_parent=each.release, after_in_child=each.release
        )
