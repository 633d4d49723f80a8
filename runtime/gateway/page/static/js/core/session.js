// What this browser keeps between visits, and the news that passes between parts of the page.

const news = new EventTarget();

/**
 * Topics: "user" (someone else), "key" (a new one), "turn" (something said), "memory" (changed),
 * "import" (begun), "connection" (back after an outage).
 */
export const announce = (topic) => news.dispatchEvent(new Event(topic));
export const listen = (topic, react, signal) =>
  news.addEventListener(topic, () => react(), { signal });

/** A value in the browser's storage. Where storage is blocked, it lasts until the next load. */
export function stored(name, fallback, storage = "localStorage") {
  let value = fallback;
  const attempt = (use) => {
    try {
      use(window[storage]);
    } catch (error) {
      console.warn(`Cannot use ${storage}`, error);
    }
  };
  attempt((store) => (value = JSON.parse(store.getItem(`nca.${name}`)) ?? fallback));
  return {
    get: () => value,
    set(next) {
      value = next;
      attempt((store) => store.setItem(`nca.${name}`, JSON.stringify(next)));
    },
  };
}

// A tab keeps its own user, as it does its own key. A new tab starts with the last one chosen.
const lastUser = stored("user", "default");
const tabUser = stored("user", lastUser.get(), "sessionStorage");
tabUser.set(tabUser.get());

export const user = {
  get: tabUser.get,
  set(name) {
    tabUser.set(name);
    lastUser.set(name);
  },
};
export const key = stored("key", "", "sessionStorage");
export const keyId = stored("keyId", null, "sessionStorage");
// So that Chat leads back to where one was.
export const lastConversation = stored("conversation", "", "sessionStorage");
