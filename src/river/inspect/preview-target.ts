import type { Outcome, Reading, Render } from '../../document/entry.ts';
import { FieldSurvey } from '../../document/field-survey.ts';
import { numericTexts, numericTextWarnings } from '../../document/numeric-text.ts';
import { renderInParts } from '../../document/render.ts';
import { MappingTrial } from '../../search-index/mapping-trial.ts';
import { chosenFields } from '../../search-index/numeric-text-watch.ts';
import { OwnedIndex } from '../../search-index/owned-index.ts';
import { messageOf } from '../../support/problem.ts';
import type { TargetDefinition } from '../definition/definition.ts';
import { whyRebuild } from '../definition/revision.ts';
import type { ReadingServices } from '../sync/services.ts';

/** One target of a preview: what its pipeline makes of entries, and what its mapping says to that. */
export class PreviewTarget {
  private readonly survey = new FieldSurvey();
  private trial: MappingTrial | undefined;
  /** Why there is no trial. */
  private untried: string | undefined;
  private hasMapping: boolean;
  readonly definition: TargetDefinition;
  private readonly render: Render;

  constructor(definition: TargetDefinition, render: Render) {
    this.definition = definition;
    this.render = render;
    this.hasMapping = definition.index.mappings !== undefined;
  }

  /** An index that exists keeps its mapping, unless the change from `before` takes a rebuild. */
  async findMapping(
    { search, gridContext: { namespace } }: ReadingServices,
    before: TargetDefinition | undefined,
  ) {
    const spec = this.definition.index;
    const index = new OwnedIndex(search, spec, { namespace, river: '', generation: '' });
    try {
      const existing = await index.publicIndex();
      const isRebuilt = before !== undefined && whyRebuild(before, this.definition) !== undefined;
      const setup =
        existing && !isRebuilt ? existing : await index.plan({ serving: !existing, liveSpec: before?.index });
      this.hasMapping ||= setup.mappings.properties !== undefined;
      // The server takes a few milliseconds for each document.
      if (!this.hasMapping) return;
      if (spec.pipeline !== undefined || !MappingTrial.suits(setup))
        this.untried = 'an ingest pipeline or a setting has a say in what it takes';
      else this.trial = new MappingTrial(search, spec.index, setup.mappings);
    } catch (error) {
      this.untried = messageOf(error);
    }
  }

  async *outcomesOf(readings: Reading[]): AsyncGenerator<Outcome> {
    for await (const outcomes of renderInParts(this.render, readings)) {
      const documents = outcomes.filter((outcome) => outcome.action === 'index');
      for (const { source } of documents) this.survey.addSource(source);
      const refusals = await this.trial?.refusals(documents).catch((error) => {
        [this.trial, this.untried] = [undefined, messageOf(error)];
        return undefined;
      });
      for (const outcome of outcomes) {
        const reason = outcome.action === 'index' && refusals?.get(outcome);
        yield reason ? { id: outcome.id, action: 'fail', reason, related: outcome.related } : outcome;
      }
    }
  }

  /** `name` is how they speak of the index. */
  warnings(name: string): string[] {
    const { untried, hasMapping, survey, definition } = this;
    return [
      ...numericTextWarnings(name, numericTexts(survey, chosenFields(definition.index))),
      ...(untried && hasMapping
        ? [`The mapping of ${name} was not tried, so it may yet refuse these documents: ${untried}`]
        : []),
    ];
  }
}
