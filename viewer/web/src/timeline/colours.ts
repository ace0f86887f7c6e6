import type { Theme } from '../flame/theme';
import { KNOWN_STATES } from '../model/states';

/** Each holds its own on a light and on a dark page. */
const SERIES = ['#5b93de', '#efa04a', '#54b384', '#a583dc', '#e58580', '#4cb9c9', '#cbb944'];
/** In the order of KNOWN_STATES, but for `wait`, which is grey. */
const STATES = [SERIES[2], SERIES[6], SERIES[4], SERIES[3], SERIES[0]];

export const COLOURED_SERIES = SERIES.length;

/** Those past the coloured ones are grey. */
export function seriesColour(rank: number, theme: Theme): string {
  return SERIES[rank] ?? theme.idle;
}

export function stateColours(names: string[], theme: Theme): string[] {
  return names.map((name, i) =>
    KNOWN_STATES.includes(name)
      ? (STATES[KNOWN_STATES.indexOf(name)] ?? theme.idle)
      : seriesColour(i, theme),
  );
}
