import type { Tone } from '../tone.ts';

export interface PillProps {
  tone: Tone;
  label: string;
}

export const Pill = ({ tone, label }: PillProps) => <span class={`pill ${tone}`}>{label}</span>;
