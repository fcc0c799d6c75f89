import type { ComponentChildren } from 'preact';

interface ProgressProps {
  title: string;
  detail: string;
  note?: string;
  share?: number;
  /** Buttons. */
  children: ComponentChildren;
}

/** Without a `share` the bar travels. The key makes a new element, since a bar cannot lose its value. */
export const Progress = ({ title, detail, note, share, children }: ProgressProps) => (
  <div class="progress">
    <div>
      <strong>{title}</strong> <span class="muted">{detail}</span>
      {note && <small>{note}</small>}
    </div>
    <progress key={share === undefined} aria-label={title} value={share} />
    <div class="buttons">{children}</div>
  </div>
);
