// The data that `arcprof view` appends to the page. src/render/html writes it: each chunk is gzipped
// JSON in base64, and is unpacked only when a view needs it.

/** Fails if the page has no such chunk. */
export async function unpack<T>(name: string): Promise<T> {
  const text = document.getElementById(`chunk-${name}`)?.textContent;
  if (!text) throw new Error(`its part "${name}" is missing`);
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  const reader = stream.pipeThrough(new TextDecoderStream()).getReader();
  let json = "";
  for (let part = await reader.read(); !part.done; part = await reader.read()) json += part.value;
  return JSON.parse(json);
}
