export const KiB = 1024;
export const MiB = 1024 * KiB;
export const GiB = 1024 * MiB;

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const SIZES: Record<string, number> = { '': 1, k: KiB, m: MiB, g: GiB };
const DURATIONS: Record<string, number> = { s: SECOND, m: MINUTE, h: HOUR, d: DAY, w: 7 * DAY };
const DURATION_PART =
  /(\d+(?:\.\d+)?)\s*(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:ours?|rs?)?|d(?:ays?)?|w(?:eeks?)?)\s*/g;

/** Bytes in `4096`, `512k` or `1.5 MiB`. */
export function parseSize(text: string): number | undefined {
  const [, amount, unit = ''] = /^(\d+(?:\.\d+)?)\s*(?:([kmg])i?)?b?$/.exec(text.trim().toLowerCase()) ?? [];
  return amount === undefined ? undefined : Math.floor(Number(amount) * (SIZES[unit] ?? 1));
}

/** Milliseconds in `90s`, `1h30m` or `2 days`. */
export function parseDuration(text: string): number | undefined {
  let total = 0;
  const rest = text
    .trim()
    .toLowerCase()
    .replace(DURATION_PART, (_, amount: string, unit: string) => {
      total += Number(amount) * (DURATIONS[unit.charAt(0)] ?? 0);
      return '';
    });
  return rest === '' && total > 0 ? Math.round(total) : undefined;
}

const DATE = /^(\d{4}-\d\d-\d\d)(T\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:\d\d)?)?$/;

/** Milliseconds since 1970 at `2030-01-31` or `2030-01-31T18:00Z`. Without a zone it is local time. */
export function parseDate(text: string): number | undefined {
  const [, day, time = 'T00:00'] = DATE.exec(text.toUpperCase()) ?? [];
  const date = Date.parse(`${day}${time}`);
  // Date.parse takes 31 February for a day in March.
  return Number.isNaN(date) || !new Date(`${day}`).toISOString().startsWith(`${day}`) ? undefined : date;
}

export function formatSize(bytes: number): string {
  const [size, unit] =
    bytes >= GiB ? [GiB, 'GiB'] : bytes >= MiB ? [MiB, 'MiB'] : bytes >= KiB ? [KiB, 'KiB'] : [1, 'B'];
  return `${Number((bytes / size).toFixed(1))} ${unit}`;
}

export function formatDuration(milliseconds: number): string {
  const [size, unit] =
    milliseconds >= 2 * DAY
      ? [DAY, 'd']
      : milliseconds >= 1.5 * HOUR
        ? [HOUR, 'h']
        : milliseconds >= 1.5 * MINUTE
          ? [MINUTE, 'min']
          : [SECOND, 's'];
  return `${Math.round(milliseconds / size)} ${unit}`;
}
