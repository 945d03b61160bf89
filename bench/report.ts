/** One side's way to take one sample. It may give several figures, each of which is better when lower. */
export type Sampler = () => Promise<Record<string, number>>;

export function quantile(values: readonly number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.min(values.length - 1, Math.floor(values.length * share))] ?? Number.NaN;
}

export async function timed(work: () => unknown): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

const show = (value: number): string => `${Number(value.toPrecision(3))}`;

/** Samples the sides in turn, after a round of warming up, and prints medians, quartiles and ratios to the first side. */
export async function compare(title: string, rounds: number, sides: Record<string, Sampler>): Promise<void> {
  const samples = new Map(Object.keys(sides).map((name) => [name, [] as Record<string, number>[]]));
  for (let round = 0; round <= rounds; round++) {
    for (const [name, sample] of Object.entries(sides)) {
      const figures = await sample();
      if (round > 0) samples.get(name)?.push(figures);
    }
  }
  const [reference = []] = samples.values();
  const units = Object.keys(reference[0] ?? {});
  const valuesOf = (rows: Record<string, number>[], unit: string): number[] => rows.flatMap((row) => row[unit] ?? []);
  console.log(`\n${title}\n${''.padEnd(26)}${units.map((unit) => unit.padEnd(34)).join('')}`.trimEnd());
  for (const [name, rows] of samples) {
    const cells = units.map((unit) => {
      const [low = 0, median = 0, high = 0] = [0.25, 0.5, 0.75].map((share) => quantile(valuesOf(rows, unit), share));
      const ratio = median / quantile(valuesOf(reference, unit), 0.5);
      return Number.isNaN(median) ? '' : `${show(median)} (${show(low)}–${show(high)}) ${ratio.toFixed(2)}x`;
    });
    console.log(`  ${name.padEnd(24)}${cells.map((cell) => cell.padEnd(34)).join('')}`.trimEnd());
  }
}

export function mapSides<T, U>(
  sides: Record<string, T>,
  change: (side: T, name: string) => U,
  suffix = '',
): Record<string, U> {
  return Object.fromEntries(Object.entries(sides).map(([name, side]) => [name + suffix, change(side, name)]));
}

/** One after another, so that they do not compete for the processor. */
export async function awaitSides<T>(sides: Record<string, () => Promise<T>>): Promise<Record<string, T>> {
  const ready: Record<string, T> = {};
  for (const [name, prepare] of Object.entries(sides)) ready[name] = await prepare();
  return ready;
}
