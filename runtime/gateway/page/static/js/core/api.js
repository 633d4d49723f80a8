// Calls the gateway as the current user. Paths are relative, so a proxy may add a prefix.

import { query } from "./route.js";
import { key, user } from "./session.js";

const UNREACHABLE = "NCA is not answering. Is nca serve still running?";
const NOT_SENT = "That was not sent, because the new key opens another user's memory.";

let askForKey;
let asking = null;

/** `ask(reason)` resolves to whether a new key was given. */
export function onKeyNeeded(ask) {
  askForKey = ask;
}

/** A template tag that escapes each value as one segment of a path. */
export const path = (parts, ...values) =>
  String.raw({ raw: parts }, ...values.map(encodeURIComponent));

export async function request(method, route, { params = {}, json, body, signal } = {}) {
  const sender = user.get();
  const address = `v1/${route}${query(json?.user ? params : { user: sender, ...params })}`;
  for (;;) {
    const sentKey = key.get();
    const headers = {
      ...(sentKey && { Authorization: `Bearer ${sentKey}` }),
      ...(json && { "Content-Type": "application/json" }),
      ...(body && { "Content-Type": "application/octet-stream" }),
    };
    const options = { method, headers, signal, body: json ? JSON.stringify(json) : body };
    const response = await fetch(address, options).catch(explainSilence);
    if (response.ok) return response;
    const error = await refusal(response);
    if (response.status !== 401 || !(await newKey(sentKey, error))) throw error;
    // A user's key reaches its own user, whoever the request names.
    signal?.throwIfAborted();
    if (user.get() !== sender) throw new Error(NOT_SENT);
  }
}

const read = async (response) => (response.status === 204 ? null : response.json());

export const get = (route, params, signal) => request("GET", route, { params, signal }).then(read);
export const patch = (route, json) => request("PATCH", route, { json }).then(read);
export const remove = (route, params) => request("DELETE", route, { params }).then(read);
export const post = (route, fields, signal) =>
  request("POST", route, { json: { user: user.get(), ...fields }, signal }).then(read);

/** A key's id as `key`, and its `user`, who is null if it may name any. A bad key throws. */
export async function identify(secret) {
  const response = await fetch("v1/caller", {
    headers: { Authorization: `Bearer ${secret}` },
  }).catch(explainSilence);
  if (!response.ok) throw await refusal(response);
  return response.json();
}

/** The server-sent events of a POST, each as `{event, data}`. */
export async function* stream(route, fields, signal) {
  const json = { user: user.get(), stream: true, ...fields };
  const response = await request("POST", route, { json, signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (;;) {
    const { done, value } = await reader.read().catch(explainSilence);
    if (done) return;
    const blocks = (rest + value).split(/\r?\n\r?\n/);
    rest = blocks.pop();
    for (const block of blocks) {
      const lines = block.split(/\r?\n/);
      const field = (name) =>
        lines.find((line) => line.startsWith(`${name}:`))?.slice(name.length + 1);
      if (field("data")) yield { event: field("event")?.trim(), data: JSON.parse(field("data")) };
    }
  }
}

function explainSilence(error) {
  throw error.name === "AbortError" ? error : new Error(UNREACHABLE, { cause: error });
}

async function refusal(response) {
  const body = await response.json().catch(() => null);
  const message = body?.error?.message ?? `The server answered with status ${response.status}.`;
  return Object.assign(new Error(message), { status: response.status, body });
}

/** Requests that are refused together share one question. */
async function newKey(sentKey, error) {
  if (key.get() !== sentKey) return true;
  asking ??= askForKey(sentKey ? error.message : "").finally(() => (asking = null));
  return asking;
}
