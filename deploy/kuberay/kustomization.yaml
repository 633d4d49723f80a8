# NCA on a cluster that has the KubeRay operator, with two memory shards and a model server of yours.
# Push the image, name it and the model below, and then:
#
#   redis=$(openssl rand -hex 24)
#   kubectl create secret generic nca \
#       --from-literal NCA_API_KEY=$(openssl rand -hex 24) \
#       --from-literal RAY_AUTH_TOKEN=$(openssl rand -hex 32) \
#       --from-literal NCA_REDIS_URL=redis://:$redis@nca-redis \
#       --from-literal REDIS_PASSWORD=$redis
#   kubectl apply -k deploy/kuberay
#
# Add NCA_MODEL_API_KEY to the secret if the model's server needs one.

apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - cluster.yaml
  - network.yaml
  - redis.yaml
  - volumes.yaml

images:
  - name: nca
    newName: registry.example.com/nca

generatorOptions:
  disableNameSuffixHash: true

configMapGenerator:
  - name: nca
    literals:
      - NCA_CONFIG=hosted
      - NCA_MODEL_URL=http://model:8000/v1
      - NCA_CLUSTER__SHARDS=2
      - NCA_ADDRESS=auto
