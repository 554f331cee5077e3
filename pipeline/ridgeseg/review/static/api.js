// Talks to the server. Addresses are relative, so each carries the token that the page's own does.

export const UNREACHABLE = 0, FORBIDDEN = 403, NOT_FOUND = 404, CONFLICT = 409, BUSY = 503;
const LARGEST_KEPT_ALIVE = 30000;

export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

async function request(address, options, read) {
  let response;
  try {
    response = await fetch(address, options);
    if (response.ok) return await read(response);
  } catch {
    throw new Refusal(UNREACHABLE, "`ridgeseg review` does not answer; is it still running?");
  }
  if (response.status === FORBIDDEN) {
    throw new Refusal(FORBIDDEN, "`ridgeseg review` has been restarted; open the new address that it printed");
  }
  const answer = await response.json().catch(() => ({ error: "the server refused this" }));
  throw new Refusal(response.status, answer.error);
}

export function get(path, query = {}) {
  return request(`api/${path}?${new URLSearchParams(query)}`, {}, (response) => response.json());
}

export function post(path, content) {
  const body = JSON.stringify(content);
  // A request that is kept alive arrives even if the tab closes, but browsers allow that only for small ones.
  const options = { method: "POST", body, keepalive: body.length < LARGEST_KEPT_ALIVE };
  return request(`api/${path}`, options, (response) => response.json());
}

/** The address of one of a print's pictures. It changes with `version`, so that the picture is loaded again. */
export const pictureOf = (id, part, version) => `api/prints/${id}/${part}?${new URLSearchParams({ version })}`;

/** Throws the reason if there is no such picture, which an <image> could not tell. */
export const checkPicture = (address) => request(address, {}, (response) => response.body.cancel());
