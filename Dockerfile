# One image for the MLflow server, the Dask scheduler, the workers and the sweep.
FROM python:3.11-slim-bookworm

# Give PyTorch's CPU index here for an image without several gigabytes of CUDA.
ARG PIP_EXTRA_INDEX_URL

COPY . /source
RUN pip install --no-cache-dir --constraint /source/constraints.txt "/source[cluster]" \
    && useradd --create-home --uid 1000 recsweep \
    && install --directory --owner recsweep /project /artifacts

ENV MLFLOW_DISABLE_TELEMETRY=true \
    NUMBA_CACHE_DIR=/home/recsweep/.cache/numba \
    RECSWEEP_DATA=/project/cache
USER recsweep
WORKDIR /project
CMD ["recsweep", "--help"]
