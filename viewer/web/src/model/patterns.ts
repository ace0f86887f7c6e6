// What the user types to search for names or to hide them.

export interface Pattern {
  /** Absent if nothing was typed, or if it was wrong. */
  test?: (name: string) => boolean;
  error?: string;
}

/** `/regex/` or `/regex/i`; anything else is text to find in any case. */
export function searchPattern(typed: string): Pattern {
  const regex = /^\/(.+)\/(i?)$/s.exec(typed);
  if (regex) return compile(regex[1], regex[2]);
  const text = typed.toLowerCase();
  return text ? { test: (name) => name.toLowerCase().includes(text) } : {};
}

/** As `--hide` takes it, where a leading `(?i)` ignores case. */
export function hidePattern(typed: string): Pattern {
  if (!typed) return {};
  return typed.startsWith('(?i)') ? compile(typed.slice(4), 'i') : compile(typed, '');
}

function compile(source: string, flags: string): Pattern {
  try {
    const regex = new RegExp(source, flags);
    return { test: (name) => regex.test(name) };
  } catch (error) {
    const reason = (error as Error).message.replace(/^.*: /s, '').toLowerCase();
    return { error: `Bad regular expression: ${reason}` };
  }
}
