# NCA on two GPUs. The host needs the NVIDIA Container Toolkit.
#
#   echo "NCA_API_KEY=$(openssl rand -hex 24)" > deploy/.env
#   docker compose -f deploy/compose.gpu.yaml up --detach --wait

name: nca

services:
  nca:
    extends:
      file: compose.yaml
      service: nca
    build:
      target: gpu
    image: nca-gpu
    # vLLM's processes share memory.
    shm_size: 4g
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 2
              capabilities: [gpu]

volumes:
  data:
  models:
