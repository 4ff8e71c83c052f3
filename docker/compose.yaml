# make docker/.env && docker compose -f docker/compose.yaml up
name: paradise

x-client: &client
  PREFECT_API_URL: http://server:4200/api
  PREFECT_API_AUTH_STRING: &login paradise:${PREFECT_PASSWORD:?run `make docker/.env` to generate the passwords}

x-cpu-image: &cpu-image
  build: {context: .., dockerfile: docker/Dockerfile, target: cpu}
  init: true

x-worker: &worker
  restart: unless-stopped
  stop_grace_period: 60s  # for a checkpoint
  environment:
    <<: *client
    HF_TOKEN:
  volumes:
    - workspace:/workspace
    - ${PARADISE_DATA:-./data}:/data:ro
  depends_on:
    deploy: {condition: service_completed_successfully}

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: prefect
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run `make docker/.env` to generate the passwords}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck: {test: [CMD, pg_isready, -h, 127.0.0.1, -U, prefect], interval: 3s, retries: 30}

  server:
    <<: *cpu-image
    restart: unless-stopped
    command: [prefect, server, start, --host, 0.0.0.0]
    ports: ["127.0.0.1:4200:4200"]
    environment:
      PREFECT_SERVER_API_AUTH_STRING: *login
      PREFECT_SERVER_DATABASE_CONNECTION_URL: postgresql+asyncpg://prefect:${POSTGRES_PASSWORD}@postgres/prefect
      PREFECT_SERVER_UI_API_URL: /api
      PREFECT_SERVER_UI_STATIC_DIRECTORY: /home/paradise/ui
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:4200/api/health')"]
      interval: 5s
      retries: 40

  deploy:
    <<: *cpu-image
    command: [paradise, deploy]
    environment: *client
    depends_on:
      server: {condition: service_healthy}

  cpu-worker:
    <<: [*cpu-image, *worker]
    command: [prefect, worker, start, --pool, cpu]

  gpu-worker:
    <<: *worker
    build: {context: .., dockerfile: docker/Dockerfile, target: cuda}
    init: true
    command: [prefect, worker, start, --pool, gpu, --limit, "1"]
    shm_size: 2gb
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: all, capabilities: [gpu]}]

volumes:
  database:
  workspace:
