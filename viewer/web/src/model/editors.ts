// The links by which editors open a file at a line.

const inPath = (scheme: string) => (path: string, line: number) =>
  `${scheme}://file${path.split('/').map(encodeURIComponent).join('/')}:${line}`;

export const EDITORS = [
  { id: 'vscode', title: 'VS Code', link: inPath('vscode') },
  { id: 'vscodium', title: 'VSCodium', link: inPath('vscodium') },
  { id: 'cursor', title: 'Cursor', link: inPath('cursor') },
  { id: 'zed', title: 'Zed', link: inPath('zed') },
  {
    id: 'idea',
    title: 'IntelliJ IDEA',
    link: (path: string, line: number) =>
      `idea://open?file=${encodeURIComponent(path)}&line=${line}`,
  },
];
