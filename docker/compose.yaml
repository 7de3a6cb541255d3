# A Ray cluster with MLflow on one machine. docs/cluster.md says how to set the three variables that it needs.
name: tracktune

x-image: &image
  image: tracktune
  pull_policy: never
  init: true
  restart: unless-stopped

x-ray: &ray
  <<: *image
  shm_size: 2gb
  volumes:
    - store:/store
    - ${TRACKTUNE_DATA:?set it to the absolute path of your data}:${TRACKTUNE_DATA}:ro
  environment:
    RAY_AUTH_TOKEN: ${RAY_AUTH_TOKEN:?set it to a long random string}
    TRACKTUNE_STORE: /store
    MLFLOW_TRACKING_URI: http://mlflow:5000
    TRACKTUNE_DASHBOARD_URL: http://127.0.0.1:5000

x-patient: &patient {interval: 10s, timeout: 10s, retries: 3, start_period: 120s}

services:
  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: mlflow
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it to a long random string}
    volumes: [database:/var/lib/postgresql/data]
    healthcheck: {<<: *patient, test: [CMD, pg_isready, --host=127.0.0.1, --username=mlflow]}

  mlflow:
    <<: *image
    # The head and the workers use this build too. Several builds of one tag at once would collide.
    build: {context: .., dockerfile: docker/Dockerfile}
    command:
      - mlflow
      - server
      - --host=0.0.0.0
      - --port=5000
      - --workers=1
      - --backend-store-uri=postgresql+psycopg2://mlflow@postgres:5432/mlflow
      - --artifacts-destination=/artifacts
      - --allowed-hosts=mlflow:5000,127.0.0.1:*,localhost:*
    environment: {PGPASSWORD: "${POSTGRES_PASSWORD}"}
    ports: ["127.0.0.1:5000:5000"]
    volumes: [artifacts:/artifacts]
    depends_on: {postgres: {condition: service_healthy}}
    healthcheck:
      <<: *patient
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:5000/health')"]

  head:
    <<: *ray
    # With no CPUs of its own the head runs only the searches' drivers, so no trial can take it down.
    command:
      - ray
      - start
      - --head
      - --block
      - --port=6379
      - --num-cpus=0
      - --dashboard-host=0.0.0.0
      - --dashboard-port=8265
      # Jobs start through this agent. Its usual port can be taken by any connection, or by a worker on the same host.
      - --dashboard-agent-listen-port=8267
    ports: ["127.0.0.1:8265:8265"]
    depends_on: {mlflow: {condition: service_healthy}}
    healthcheck: {<<: *patient, test: [CMD, ray, job, list, "--address=http://127.0.0.1:8265"]}

  worker:
    <<: *ray
    command: [ray, start, --block, "--address=head:6379", "--num-cpus=${WORKER_CPUS:-2}"]
    depends_on: {head: {condition: service_healthy}}
    healthcheck: {<<: *patient, test: [CMD, ray, health-check, "--address=head:6379"]}

volumes:
  artifacts:
  database:
  store:
