// Decodes what blocks.py wrote. Only the blocks last used are kept in memory.

const ARRAY_TYPES = { uint8: Uint8Array, uint16: Uint16Array, uint32: Uint32Array, float64: Float64Array };
const BLOCKS_KEPT = 8;
const decoded = new Map();

async function readBlock(name) {
  const arrays = decoded.get(name) ?? (await inflate(byId(name)));
  decoded.delete(name);
  decoded.set(name, arrays);
  if (decoded.size > BLOCKS_KEPT) decoded.delete(decoded.keys().next().value);
  return arrays;
}

async function inflate(script) {
  const text = atob(script.textContent);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  const buffer = await new Response(stream).arrayBuffer();
  const arrays = {};
  let start = 0;
  for (const [name, type, length] of JSON.parse(script.dataset.contents)) {
    arrays[name] = new ARRAY_TYPES[type](buffer.slice(start, start + length));
    start += length;
  }
  return arrays;
}

// One row of a quantised array.
function readRow(arrays, name, row) {
  const [low, step, codes] = ["low", "step", "codes"].map((part) => arrays[`${name}.${part}`]);
  const width = codes.length / low.length;
  const value = (code) => (code ? low[row] + step[row] * (code - 1) : NaN);
  return Array.from(codes.subarray(row * width, (row + 1) * width), value);
}
