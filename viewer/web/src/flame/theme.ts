// The colours of what is drawn on a canvas. Those of the rest of the page are in styles/theme.css.

export const LIGHT = {
  name: 'light',
  paper: '#ffffff',
  ink: '#1b222c',
  faintInk: '#66707d',
  rule: '#e9ecf0',
  crowd: '#e4e7ec',
  match: '#f58ae0',
  activity: '#6c9fe0',
  idle: '#ccd2db',
  /** Saturation and lightness, in percent. */
  tint: [68, 79],
  grey: [12, 85],
  /** Red and blue stay apart under every common kind of colour blindness. */
  same: [228, 231, 236],
  grew: [240, 112, 88],
  shrank: [84, 154, 228],
};

export type Theme = typeof LIGHT;

export const DARK: Theme = {
  name: 'dark',
  paper: '#14171c',
  ink: '#eef1f5',
  faintInk: '#939daa',
  rule: '#232830',
  crowd: '#2b3039',
  match: '#b5309c',
  activity: '#4d80c2',
  idle: '#474f5c',
  tint: [38, 34],
  grey: [10, 28],
  same: [54, 60, 70],
  grew: [196, 66, 44],
  shrank: [36, 112, 200],
};

/** Grey if there is no hue. */
export function tint(theme: Theme, hue?: number, shade = 0): string {
  const [saturation, lightness] = hue === undefined ? theme.grey : theme.tint;
  return `hsl(${hue ?? 218},${saturation}%,${lightness + shade}%)`;
}

/** `change` runs from -1, all gone, to 1, all new. */
export function changeColour({ same, grew, shrank }: Theme, change: number): string {
  const far = change > 0 ? grew : shrank;
  const weight = Math.abs(change) ** 0.7; // Lets a modest change show.
  return `rgb(${same.map((near, i) => Math.round(near + (far[i] - near) * weight)).join()})`;
}
