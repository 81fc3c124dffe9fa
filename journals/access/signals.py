from django.dispatch import Signal

# Sent once a change of users, groups or grants is committed, which may have cost an author their rights.
rights_changed = Signal()
