"""The Scheduler beside plain Celery ETA tasks, Procrastinate and DBOS."""
