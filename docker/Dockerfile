# From the repository's root: docker build -f docker/Dockerfile --target cpu .   (or cuda, or fairseq)
ARG UNDER_FAIRSEQ=cpu
FROM python:3.14-slim-bookworm AS base
ENV PIP_NO_CACHE_DIR=1 PIP_CONSTRAINT=/opt/constraints.txt \
    DO_NOT_TRACK=1 PREFECT_SERVER_ANALYTICS_ENABLED=false PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT=false \
    PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY=false PARADISE_HOME=/workspace
# bsdtar reads RAR archives, and Triton needs a C compiler.
# hadolint ignore=DL3008
RUN apt-get update && apt-get install -y --no-install-recommends gcc libarchive-tools libc6-dev \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 paradise && install -d -o paradise -g paradise /workspace
COPY constraints.txt /opt/constraints.txt
WORKDIR /workspace
CMD ["paradise", "--help"]

FROM base AS cpu
# The constraints pin it.
# hadolint ignore=DL3013
RUN pip install --no-cache-dir --no-deps --index-url https://download.pytorch.org/whl/cpu torch
COPY . /opt/paradise-flows
RUN pip install --no-cache-dir "/opt/paradise-flows[dask]"
USER 1000

# torch's default wheel brings CUDA's libraries with it, so the host needs only the driver.
FROM base AS cuda
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
COPY . /opt/paradise-flows
RUN pip install --no-cache-dir "/opt/paradise-flows[dask]"
USER 1000

# The fairseq engine, on a CPU. For a GPU: --build-arg UNDER_FAIRSEQ=cuda --build-arg CONDA_OVERRIDE_CUDA=12.9
FROM ${UNDER_FAIRSEQ} AS fairseq
ARG CONDA_OVERRIDE_CUDA=""
ENV PARADISE_FAIRSEQ=/opt/fairseq
USER root
COPY --from=mambaorg/micromamba:2.3.2 /bin/micromamba /usr/local/bin/micromamba
RUN paradise install fairseq && micromamba clean --all --yes
USER 1000
