"""The process that is llama.cpp's server. It reads its config from stdin and ends with it."""

import json
import os
import sys
import threading

# llama.cpp notices a cancelled request only between batches.
BATCH_TOKENS = 64
LOWEST_PRIORITY = 19


def _exit_with_parent() -> None:
    # Not `sys.stdin`, whose lock a daemon thread must not hold while Python shuts down.
    while os.read(0, 1024):
        pass
    os._exit(0)


def main() -> None:
    config = json.loads(sys.stdin.readline())
    if config["background"]:
        os.nice(LOWEST_PRIORITY)
    threading.Thread(target=_exit_with_parent, daemon=True).start()

    import xllamacpp

    params = xllamacpp.CommonParams()
    params.model.path = config["weights"]
    params.n_ctx = config["window"]
    params.n_batch = params.n_ubatch = BATCH_TOKENS
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = config["threads"]
    # On a processor flash attention is no faster on a long prompt, and slower on each turn after.
    if sys.platform != "darwin":
        params.flash_attn_type = xllamacpp.llama_flash_attn_type.LLAMA_FLASH_ATTN_TYPE_DISABLED
    params.n_threads_http = 4
    # Unrepacked weights stay a file mapping, which costs nothing beside the other server's.
    params.no_extra_bufts = config["background"]
    params.cache_ram_mib = config["cache_mib"]
    params.hostnames = ["127.0.0.1"]
    params.api_keys = [config["key"]]
    params.cors_origins = "localhost"
    params.ui = params.endpoint_slots = params.warmup = params.fit_params = False
    params.offline = True
    params.verbosity = 1
    try:
        server = xllamacpp.Server(params)
    except RuntimeError:
        os._exit(1)
    print(server.listening_address, flush=True)
    threading.Event().wait()


if __name__ == "__main__":
    main()
