import { notInstalled } from '../support/optional-package.ts';

/** Loads a grid's client package, which is installed only by those who use that grid. */
export async function loadClient<T>(packageSpec: string, load: () => Promise<T>): Promise<T> {
  try {
    return await load();
  } catch (error) {
    if (!/MODULE_NOT_FOUND$/.test((error as NodeJS.ErrnoException).code ?? '')) throw error;
    throw notInstalled('client package', packageSpec);
  }
}
