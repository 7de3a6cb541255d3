# One image for the Ray head, the workers and MLflow. Build it from the project's root:
#   docker build -f docker/Dockerfile -t tracktune .
FROM python:3.11-slim AS build
RUN pip install --no-cache-dir uv
WORKDIR /source
ENV UV_PROJECT_ENVIRONMENT=/opt/tracktune UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1
COPY pyproject.toml uv.lock README.md ./
RUN uv sync --locked --no-dev --extra postgres --no-install-project
COPY src src
RUN uv sync --locked --no-dev --extra postgres --no-editable

FROM python:3.11-slim
# KubeRay's probes call wget. Ray asks the cloud providers' metadata servers where it runs, unless its home has this file.
RUN apt-get update && apt-get install --yes --no-install-recommends wget && rm -r /var/lib/apt/lists \
    && useradd --create-home --uid 1000 tracktune \
    && echo '{}' > /home/tracktune/ray_bootstrap_config.yaml \
    && install --directory --owner tracktune /store /artifacts
COPY --from=build /opt/tracktune /opt/tracktune
ENV PATH=/opt/tracktune/bin:$PATH
ENV RAY_AUTH_MODE=token
ENV RAY_USAGE_STATS_ENABLED=0
ENV RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9/
ENV MLFLOW_DISABLE_TELEMETRY=true
ENV MLFLOW_MODEL_CATALOG_URI=
ENV MLFLOW_SERVER_ENABLE_JOB_EXECUTION=false
ENV OPENBLAS_NUM_THREADS=1
ENV OPENCV_FOR_THREADS_NUM=1
USER 1000
WORKDIR /home/tracktune
CMD ["tracktune", "--help"]
