"""Forgetting's last step for a command that touches memory without joining the runtime."""

from nca.memory_store.storage.paths import user_key
from nca.runtime.cluster.run_folder import RunFolder
from nca.runtime.settings import Settings


async def purge_cues(settings: Settings, user: str) -> None:
    """Forgetting has already voided them. This takes their text out of Redis too."""
    run = RunFolder(settings.data_dir)
    contact = run.contact() if run.is_running() else None
    if url := (contact and contact.redis_url) or run.noted_redis() or settings.redis_url:
        from nca.runtime.cluster.bus.streams import Bus

        bus = Bus(url, settings.namespace, settings.bus)
        try:
            await bus.purge(user_key(user))
        finally:
            await bus.close()
