# From the repository's root:
#
#   docker build -f deploy/Dockerfile -t nca .
#   docker build -f deploy/Dockerfile -t nca-gpu --target gpu .

FROM python:3.11-slim-bookworm AS build
RUN pip install --no-cache-dir uv
WORKDIR /source
COPY . .
RUN uv venv /opt/nca && uv pip install --python /opt/nca --no-cache --compile-bytecode .

FROM python:3.11-slim-bookworm AS base
# llama.cpp needs OpenMP, and tini reaps the processes that Ray leaves.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libgomp1 redis-server tini \
    && rm -rf /var/lib/apt/lists/*
# With that file in its home, `ray start` asks no cloud metadata address where it is.
RUN useradd --create-home --uid 10001 nca \
    && echo '{}' > /home/nca/ray_bootstrap_config.yaml \
    && install --directory --owner nca --group nca --mode 700 /data /models
COPY --from=build /opt/nca /opt/nca
# Not by PATH, which a login shell resets.
RUN ln -s /opt/nca/bin/nca /opt/nca/bin/ray /usr/local/bin/
ENV NCA_DATA_DIR=/data \
    XDG_CACHE_HOME=/models \
    RAY_USAGE_STATS_ENABLED=0
USER 10001:10001
WORKDIR /home/nca
VOLUME ["/data", "/models"]
EXPOSE 8000
# The first start downloads the models.
HEALTHCHECK --interval=30s --timeout=10s --start-period=30m \
    CMD ["python", "-c", "from urllib.request import *; build_opener(ProxyHandler({})).open('http://127.0.0.1:8000/health', timeout=8)"]
ENTRYPOINT ["tini", "--"]
CMD ["nca", "serve", "--host", "0.0.0.0"]

FROM base AS gpu
USER root
# vLLM compiles some kernels as it starts. It needs an older FastAPI, and so its own environment.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends g++ \
    && rm -rf /var/lib/apt/lists/* \
    && python -m venv /opt/vllm \
    && /opt/vllm/bin/pip install --no-cache-dir vllm==0.35.0 \
    && ln -s /opt/vllm/bin/vllm /usr/local/bin/vllm
ENV NCA_CONFIG=dual-gpu \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER 10001:10001

FROM base AS cpu
