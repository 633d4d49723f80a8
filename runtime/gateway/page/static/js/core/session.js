// What this browser keeps between visits, and the news that passes between parts of the page.

const news = new EventTarget();

/** Topics: "user" (someone else), "turn" (something was said), "memory" (edited or forgotten). */
export const announce = (topic) => news.dispatchEvent(new Event(topic));
export const listen = (topic, react, signal) => news.addEventListener(topic, () => react(), { signal });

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

export const user = stored("user", "default");
export const key = stored("key", "", "sessionStorage");
// So that Chat leads back to where one was.
export const lastConversation = stored("conversation", "", "sessionStorage");
