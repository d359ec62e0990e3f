"""The lock under which exact work is done.

mpmath has one working precision for the whole process. We change it, and so does sympy whenever it
wants the sign of a number. Two threads that do so at once spoil each other's digits.
"""

import os
import threading

lock = threading.RLock()

if os.name == "posix":
    # A child that was forked while another thread held the lock would wait for ever.
    os.register_at_fork(
        before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release
    )
