# POSTGRES_PASSWORD=... docker compose up --build
name: ergocert

x-ergocert: &ergocert
  build: .
  image: ergocert
  init: true
  environment:
    ERGOCERT_DATABASE_URL: postgresql://ergocert@postgres:5432/ergocert
    ERGOCERT_BROKER_URL: redis://redis:6379/0
    # Kept out of the URL, so that it may hold any character.
    PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD to a secret of your own}

x-after-migration: &after-migration
  migrate: {condition: service_completed_successfully}
  redis: {condition: service_healthy}

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: ergocert
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD to a secret of your own}
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, ergocert]
      interval: 2s
      retries: 30

  # Messages only wake workers, so Redis needs to keep nothing.
  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, "", --appendonly, "no"]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 2s
      retries: 30

  migrate:
    <<: *ergocert
    command: [ergocert, migrate]
    depends_on:
      postgres: {condition: service_healthy}

  api:
    <<: *ergocert
    restart: unless-stopped
    command: [ergocert, serve, --host, 0.0.0.0, --port, "8000"]
    ports: ["127.0.0.1:8000:8000"]
    depends_on: *after-migration
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 10s
      start_period: 30s

  worker:
    <<: *ergocert
    restart: unless-stopped
    command: [ergocert, worker]
    depends_on: *after-migration

volumes:
  database:
