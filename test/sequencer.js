import { BaseSequencer } from 'vitest/node';
import { PROJECTS } from './projects.js';

const getProjectIndex = ({ project }) => PROJECTS.findIndex(({ name }) => name === project.name);

/** Starts the projects in their listed order, so that a run does not end with one long file on idle cores. */
export class ProjectOrderSequencer extends BaseSequencer {
  async sort(files) {
    return (await super.sort(files)).sort((a, b) => getProjectIndex(a) - getProjectIndex(b));
  }
}
