from celery import Celery

app = Celery(broker="memory://")
app.autodiscover_tasks()
