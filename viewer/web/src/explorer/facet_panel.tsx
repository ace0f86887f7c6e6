import { useState } from 'preact/hooks';
import { printable } from '../model/format';
import type { LabelFacet } from '../model/process_groups';
import { searchPattern } from '../model/patterns';
import { Check, TextBox, toggled } from '../widgets/controls';

/** Of a facet at first, and when it is opened. Typing reaches the others. */
const FEW_CHOICES = 6;
const MANY_CHOICES = 100;

interface FacetPanelProps {
  facets: LabelFacet[];
  picked: string[];
  onChange: (picked: string[]) => void;
}

export function FacetPanel({ facets, picked, onChange }: FacetPanelProps) {
  const [typed, setTyped] = useState('');
  const [opened, setOpened] = useState<string[]>([]);
  const { test, error } = searchPattern(typed);
  return (
    <aside aria-label="Facets">
      <div class="field">
        <TextBox
          label="Find a label"
          placeholder="Find a label"
          value={typed}
          error={error}
          onInput={setTyped}
        />
        <button disabled={picked.length === 0} onClick={() => onChange([])}>
          Clear
        </button>
      </div>
      {facets.map(({ key, choices }) => {
        const found = choices.filter(({ token }) => test?.(token) ?? true);
        const most = opened.includes(key) ? MANY_CHOICES : FEW_CHOICES;
        const shown = found.filter(({ token }, i) => i < most || picked.includes(token));
        const more = found.length - shown.length;
        return (
          found.length > 0 && (
            <div key={key} role="group" aria-label={key}>
              <h3 class="clipped">{printable(key)}</h3>
              {shown.map(({ value, token, count }) => (
                <Check
                  key={token}
                  checked={picked.includes(token)}
                  onChange={() => onChange(toggled(picked, token))}
                >
                  <span class="clipped" title={printable(value)}>
                    {printable(value)}
                  </span>
                  <span class="trailing faint">{count}</span>
                </Check>
              ))}
              {more > 0 && most === MANY_CHOICES && <p class="item faint">and {more} more</p>}
              {(more > 0 || most === MANY_CHOICES) && (
                <button class="link" onClick={() => setOpened(toggled(opened, key))}>
                  {most === MANY_CHOICES ? 'Fewer' : `${more} more`}
                </button>
              )}
            </div>
          )
        );
      })}
    </aside>
  );
}
