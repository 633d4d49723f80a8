# NCA on a processor, at http://127.0.0.1:8000:
#
#   echo "NCA_API_KEY=$(openssl rand -hex 24)" > deploy/.env
#   docker compose -f deploy/compose.yaml up --detach --wait
#   docker compose -f deploy/compose.yaml exec nca nca keys create --user ana   # for a chat client

name: nca

services:
  nca:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
      target: cpu
    image: nca
    restart: unless-stopped
    ports:
      - 127.0.0.1:8000:8000
    environment:
      NCA_API_KEY: ${NCA_API_KEY:?Set NCA_API_KEY to a long random string}
      # Passed on if they are set. Without them, the embedded model is used.
      NCA_MODEL:
      NCA_MODEL_URL:
      NCA_MODEL_API_KEY:
      NCA_MODEL_WINDOW:
    extra_hosts:
      - host.docker.internal:host-gateway
    volumes:
      - data:/data
      - models:/models
    # Ray's object store.
    shm_size: 512m
    cap_drop: [ALL]
    security_opt: [no-new-privileges:true]
    stop_grace_period: 30s

volumes:
  data:
  models:
