import { riverPath } from '../../api/client.ts';
import type { Registration } from '../../api/replies.ts';
import { sentence } from '../../format.ts';
import { type Action, act, rebuildQuestion } from '../../status/actions.ts';

export interface Edit {
  name: string;
  /** The document as typed. */
  text: string;
  /** Rejects if the river is gone, or no longer has the document that the edit began with. */
  checkUnchanged(): Promise<void>;
  done(): void;
}

export const saveInPlace = ({ name, text, checkUnchanged, done }: Edit, primary: boolean): Action => ({
  label: 'Save',
  primary,
  async send() {
    await checkUnchanged();
    const { warnings } = await act<Registration>('PUT', riverPath(name, '_meta'), text);
    done();
    return [
      warnings.length > 0 ? 'warn' : 'good',
      [`${name} is saved.`, ...warnings.map(sentence)].join(' '),
    ];
  },
});

export const saveByRebuild = ({ name, text, checkUnchanged, done }: Edit, primary: boolean): Action => ({
  label: 'Rebuild with this document…',
  primary,
  question: rebuildQuestion(name),
  async send() {
    await checkUnchanged();
    await act('POST', riverPath(name, '_reindex'), text);
    done();
    return `A rebuild of ${name} has started. The new document counts from its swap.`;
  },
});
