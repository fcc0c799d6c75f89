import { ProblemError } from '../support/problem.ts';
import { fixFor } from './search-fixes.ts';

export interface ErrorCause {
  type?: string;
  reason?: string;
  index?: string;
  caused_by?: ErrorCause;
  header?: { processor_type?: unknown };
}

const MAX_REASON_LENGTH = 1000;

/** Whatever names one of these would fail other documents too, however few it has hit. */
const NAMES_AN_OUTAGE =
  /(?<![a-z])(shard|node|block|pipeline|model|inference|master|closed|security|circuit|rejected|timeout|throttle)(s|d|ed)?(?![a-z])|index_not_found/i;
const OUTAGE_STATUSES = [401, 404, 408, 429, 502, 503, 504];

/** The server's reasons, outermost first. */
export function describeCause(cause: ErrorCause): string {
  const reasons: string[] = [];
  for (let at: ErrorCause | undefined = cause; at; at = at.caused_by) {
    if (at.reason && !reasons.at(-1)?.includes(at.reason)) reasons.push(at.reason);
  }
  return [cause.type, ...reasons].filter(Boolean).join(': ').slice(0, MAX_REASON_LENGTH);
}

export class SearchError extends ProblemError {
  /** Undefined if no answer came. */
  readonly status: number | undefined;
  readonly type: string | undefined;
  private wasSent = true;

  private constructor(cause: string, fallbackFix: string, status?: number, type?: string, index?: string) {
    super(cause, fixFor(cause, index) ?? fallbackFix);
    this.status = status;
    this.type = type;
  }

  static unreachable(address: string, reason: string, wasSent = true): SearchError {
    const error = new SearchError(
      `Elasticsearch at ${address} cannot be reached: ${reason}`,
      'Check that it is running and that --elasticsearch is right. The sidecar keeps trying.',
    );
    error.wasSent = wasSent;
    return error;
  }

  static refused(status: number, cause: ErrorCause): SearchError {
    const reason = describeCause(cause);
    return new SearchError(
      `Elasticsearch answers HTTP ${status}${reason && `, ${reason}`}`,
      "Look at the cluster's health and log. The sidecar keeps trying.",
      status,
      cause.type,
      cause.index,
    );
  }

  /** The user lacks a privilege. A block on an index has the same status. */
  get isDenied(): boolean {
    return this.status === 403 && this.type !== 'cluster_block_exception';
  }

  /** For the error of one bulk item: whether its document could be the cause. */
  get mayConcernOneItem(): boolean {
    // Ids and values, which the server quotes, may hold any word.
    const words = this.message.replace(/\[[^\]]*\]|'[^']*'|"[^"]*"/g, '');
    return (
      this.status !== undefined && !OUTAGE_STATUSES.includes(this.status) && !NAMES_AN_OUTAGE.test(words)
    );
  }

  /** The same for a whole request, which a firewall may refuse for the text of one document. */
  get mayConcernOneDocument(): boolean {
    return !this.mayStillLand && this.mayConcernOneItem;
  }

  /** Whether the request may be carried out even so. A gateway's 5xx says nothing of the server behind it. */
  get mayStillLand(): boolean {
    return this.status === undefined ? this.wasSent : this.status >= 500;
  }
}
