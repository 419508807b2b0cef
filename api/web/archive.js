// Packs files into a tar archive, in the pax format. Tar has no checksum of the contents, so the archive only refers to
// the blobs, and the page never holds their bytes.

const BLOCK = 512;
const encoder = new TextEncoder();

/** @type {(size: number) => Uint8Array<ArrayBuffer>} */
const padding = (size) => new Uint8Array((BLOCK - size % BLOCK) % BLOCK);

/**
 * @param {string} type `0` for a file, or `x` for the extended header of the next file.
 * @param {string} name
 * @param {Blob} contents
 * @returns {BlobPart[]}
 */
function entry(type, name, contents) {
  const header = new Uint8Array(BLOCK);
  const write = (/** @type {number} */ offset, /** @type {string} */ text) => header.set(encoder.encode(text), offset);
  const octal = (/** @type {number} */ value, digits = 11) => value.toString(8).padStart(digits, '0');
  write(0, name.replace(/[^ -~]/g, '_').slice(-100));
  write(100, octal(0o644, 7));
  write(108, octal(0, 7));
  write(116, octal(0, 7));
  write(124, octal(contents.size));
  write(136, octal(Math.floor(Date.now() / 1000)));
  write(148, ' '.repeat(8)); // The checksum counts its own field as spaces.
  write(156, type);
  write(257, 'ustar\u000000');
  write(148, `${octal(header.reduce((sum, byte) => sum + byte), 6)}\0`);
  return [header, contents, padding(contents.size)];
}

/**
 * @param {string} name
 * @returns {Blob} The pax record that gives a name which the plain header cannot hold.
 */
function pathRecord(name) {
  const rest = encoder.encode(` path=${name}\n`);
  // The record's length includes the digits that state it.
  const length = rest.length + String(rest.length + String(rest.length).length).length;
  return new Blob([String(length), rest]);
}

/**
 * @param {{name: string, contents: Blob}[]} files
 * @returns {Blob}
 */
export function tarOf(files) {
  const parts = files.flatMap(({name, contents}) => [
    ...(/^[ -~]{1,100}$/.test(name) ? [] : entry('x', 'header', pathRecord(name))),
    ...entry('0', name, contents),
  ]);
  return new Blob([...parts, new Uint8Array(2 * BLOCK)], {type: 'application/x-tar'});
}
