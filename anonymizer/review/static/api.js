// How the page talks to the program. Addresses are relative to the token.

export const get = async (url) => (await send(url)).json();
export const post = async (url, body = {}) => (await send(url, body)).json();
export const bytes = async (url, body) => (await send(url, body)).arrayBuffer();

// Each is `{ ...facts, jpeg }`. A blob made here stays in memory; a fetched one may go to disk.
export async function pictures(url, body) {
  const parcel = await bytes(url, body);
  let place = 4 + new DataView(parcel).getUint32(0);
  const index = JSON.parse(new TextDecoder().decode(parcel.slice(4, place)));
  return index.map(([facts, length]) => ({
    ...facts,
    jpeg: new Blob([parcel.slice(place, (place += length))], { type: "image/jpeg" }),
  }));
}

async function send(url, body) {
  const options = body && { method: "POST", body: JSON.stringify(body) };
  const response = await fetch(url, { ...options, cache: "no-store" }).catch(() => {
    throw new Error("The review has ended. Run the same command again to carry on.");
  });
  if (response.ok) return response;
  const answer = await response.json().catch(() => ({ error: response.statusText }));
  throw new Error(answer.error);
}
