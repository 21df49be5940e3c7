# docs/cluster.md says how to use this. The password comes from POSTGRES_PASSWORD, in the environment or in .env.
name: recsweep

x-recsweep: &recsweep
  image: recsweep:local  # the mlflow service builds it for all
  pull_policy: never
  init: true

x-dask-health: &dask-health
  test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8787/health')"]
  interval: 5s
  start_period: 60s

services:
  postgres:
    image: postgres:17
    user: postgres
    environment:
      POSTGRES_USER: recsweep
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put a password in .env}
      POSTGRES_DB: optuna
    configs:
      - {source: databases, target: /docker-entrypoint-initdb.d/databases.sql}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=recsweep, --dbname=optuna]
      interval: 5s
      start_period: 60s
    restart: unless-stopped

  mlflow:
    <<: *recsweep
    build:
      context: .
      args: [PIP_EXTRA_INDEX_URL]
    command: >-
      mlflow server --host 0.0.0.0 --port 5000 --workers 1
      --backend-store-uri postgresql+psycopg://recsweep@postgres:5432/mlflow
      --artifacts-destination /artifacts
      --allowed-hosts mlflow:5000,localhost:5000,127.0.0.1:5000
    environment:
      PGPASSWORD: ${POSTGRES_PASSWORD}
      MLFLOW_SERVER_ENABLE_JOB_EXECUTION: "false"
    ports: ["127.0.0.1:5000:5000"]
    volumes: [artifacts:/artifacts]
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:5000/health')"]
      interval: 5s
      start_period: 120s
    restart: unless-stopped

  # Whoever reaches Dask can run code on it, so none of its ports is published.
  scheduler:
    <<: *recsweep
    command: dask scheduler --host scheduler --port 8786 --no-dashboard --dashboard-address 127.0.0.1:8787
    healthcheck: *dask-health
    restart: unless-stopped

  worker:
    <<: *recsweep
    command: dask worker tcp://scheduler:8786 --nthreads 1 --memory-limit 0 --no-dashboard --dashboard-address 127.0.0.1:8787
    deploy: {replicas: 2}
    depends_on:
      scheduler: {condition: service_healthy}
    healthcheck: *dask-health
    restart: unless-stopped

  sweep:
    <<: *recsweep
    profiles: [sweep]
    entrypoint: [recsweep]
    command: [sweep, model=immf]
    environment:
      PGPASSWORD: ${POSTGRES_PASSWORD}
      RECSWEEP_STORAGE: postgresql://recsweep@postgres:5432/optuna
      RECSWEEP_SCHEDULER: tcp://scheduler:8786
      MLFLOW_TRACKING_URI: http://mlflow:5000
    volumes: [project:/project]
    depends_on:
      mlflow: {condition: service_healthy}
      worker: {condition: service_healthy}

configs:
  databases:  # Optuna and MLflow both keep a table called alembic_version, so each needs a database of its own
    content: CREATE DATABASE mlflow;

volumes:
  postgres:
  artifacts:
  project:
