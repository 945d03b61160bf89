// The binding takes and gives bytes as arrays of numbers. These are the quickest conversions on Node and Bun alike.

export function toNumbers(bytes: Uint8Array, start = 0, end = bytes.length): number[] {
  const numbers = new Array<number>(end - start);
  for (let index = start; index < end; index++) numbers[index - start] = bytes[index] as number;
  return numbers;
}

export function toBuffer(numbers: readonly number[]): Buffer {
  const bytes = Buffer.allocUnsafe(numbers.length);
  bytes.set(numbers);
  return bytes;
}

export function textToNumbers(text: string): number[] {
  return toNumbers(Buffer.from(text));
}
