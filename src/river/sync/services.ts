import type { EventEmitter } from 'node:events';
import type { Logger } from 'pino';
import type { Models } from '../../embedding/models.ts';
import type { GridContext } from '../../grid-listener/grid.ts';
import type { UserCode } from '../../sandbox/user-code.ts';
import type { IndexWatch } from '../../search-index/index-watch.ts';
import type { SearchClient } from '../../search-index/search-client.ts';
import type { StateStore } from '../../state-store/state-store.ts';
import type { MemoryBudget } from '../../support/memory-budget.ts';
import type { Group } from '../../writer-election/group.ts';

/** What all the rivers of a sidecar share. */
export interface Services {
  store: StateStore;
  group: Group;
  search: SearchClient;
  indexWatch: IndexWatch;
  userCode: UserCode;
  models: Models;
  memory: MemoryBudget;
  gridContext: GridContext;
  telemetry: EventEmitter<{ bulk: [river: string, ms: number] }>;
  log: Logger;
  /** False for a worker, which reads rivers to verify them but neither listens nor writes. */
  runsRivers: boolean;
}

/** Enough to read a river's entries and make its documents, without joining the group. */
export type ReadingServices = Pick<Services, 'search' | 'userCode' | 'models' | 'gridContext'>;
