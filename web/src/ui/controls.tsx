interface Props {
  label: string;
  value: string;
  /** Each option's value and text. */
  options: readonly (readonly [string, string])[];
  onChange: (value: string) => void;
}

export function Select({ label, value, options, onChange }: Props) {
  return (
    <label class="field">
      <span>{label}</span>
      <select aria-label={label} value={value} onChange={(event) => onChange(event.currentTarget.value)}>
        {options.map(([key, text]) => (
          <option key={key} value={key}>
            {text}
          </option>
        ))}
      </select>
    </label>
  );
}

/** A row of buttons, for a choice among a few. */
export function Segments({ label, value, options, onChange }: Props) {
  return (
    <div class="segments" role="group" aria-label={label}>
      {options.map(([key, text]) => (
        <button key={key} aria-pressed={key === value} onClick={() => onChange(key)}>
          {text}
        </button>
      ))}
    </div>
  );
}

export function Search({ label, value, onChange }: Omit<Props, "options">) {
  return (
    <input type="search" aria-label={label} placeholder={label} value={value} onInput={(event) => onChange(event.currentTarget.value)} />
  );
}

export function Spinner({ label }: { label: string }) {
  return (
    <div class="spinner" role="status">
      {label}
    </div>
  );
}
