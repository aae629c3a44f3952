// Talking to the server. The token stays in the address, so reloads and new tabs keep working.

const token = new URLSearchParams(location.search).get("token");

export function address(path, query = {}) {
  const pairs = Object.entries({ ...query, token }).flatMap(([key, value]) =>
    [value].flat().map((each) => [key, each]),
  );
  return `/api/${path}?${new URLSearchParams(pairs)}`;
}

/** The response, if it is a good one. */
export async function send(method, path, { query, body } = {}) {
  const isJson = body !== undefined && !(body instanceof Blob);
  const response = await fetch(address(path, query), {
    method,
    headers: isJson ? { "Content-Type": "application/json" } : {},
    body: isJson ? JSON.stringify(body) : body,
  }).catch(() => {
    throw new Error("mien does not answer. Start it again with `mien serve`.");
  });
  if (response.ok) return response;
  const answer = await response.json().catch(() => null);
  const detail = answer?.detail ?? `mien failed (${response.status}); its terminal says why`;
  throw Object.assign(new Error(detail.replace(/^[a-z]/, (c) => c.toUpperCase())), {
    status: response.status,
  });
}

export const request = async (...what) => (await send(...what)).json().catch(() => null);
export const get = (path, query) => request("GET", path, { query });
export const post = (path, body = {}) => request("POST", path, { body });

const BATCH = 100;
let batch = null;

/** A face's JPEG in base64. Those asked for together come in one request, which is twice as quick. */
export async function thumbnail(face) {
  if (!batch || batch.ids.length === BATCH) {
    const ids = [];
    const images = Promise.resolve().then(() => {
      batch = null;
      return get("faces/images", { id: ids });
    });
    batch = { ids, images };
  }
  batch.ids.push(face);
  return (await batch.images)[face];
}
