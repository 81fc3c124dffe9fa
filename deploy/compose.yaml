# Every role beside PostgreSQL and Redis, reachable from this machine only. docs/deploying.md has the steps.
name: almanac

x-almanac: &almanac
  build: {context: .., dockerfile: deploy/Dockerfile}
  # Everything else that is in it, such as a linked cluster's keys and a store's credentials.
  env_file: .env
  environment:
    DATABASE_URL: postgres://almanac:${POSTGRES_PASSWORD:?put it in deploy/.env}@postgres/almanac
    REDIS_URL: redis://redis
    ALMANAC_SECRET_KEY: ${ALMANAC_SECRET_KEY:?put it in deploy/.env}
    ALMANAC_AUTH_KEYS: ${ALMANAC_AUTH_KEYS:?put it in deploy/.env}

x-role: &role
  <<: *almanac
  restart: unless-stopped
  # The drain, the grace period and the telemetry flush take at most 25 s.
  stop_grace_period: 30s
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_started}
  healthcheck:
    test: [CMD, python, -c, "from urllib.request import urlopen; urlopen('http://127.0.0.1:8000/readyz')"]
    interval: 10s
    start_period: 60s

services:
  migrate:
    <<: *almanac
    command: [migrate]
    depends_on:
      postgres: {condition: service_healthy}
  web:
    <<: *role
    command: [serve, web]
    ports: ["127.0.0.1:8000:8000"]
  grpc:
    <<: *role
    command: [serve, grpc]
    ports: ["127.0.0.1:50051:50051"]
  worker:
    <<: *role
    command: [serve, worker]
  link:
    <<: *role
    command: [serve, link]

  postgres:
    image: postgres:15
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: almanac
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put it in deploy/.env}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      # Over TCP, which the server that runs the first start's set-up does not open.
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, almanac]
      interval: 2s
      retries: 30
  redis:
    image: redis:7
    restart: unless-stopped
    # Redis holds only alarms, which workers set again, so it needs no disk.
    command: [redis-server, --save, ""]

volumes:
  postgres:
