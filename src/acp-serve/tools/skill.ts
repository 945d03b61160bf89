import * as z from 'zod/v4';
import { UserError } from '../../base/errors.ts';
import { findSkill } from '../skills.ts';
import { defineTool } from './tool.ts';

export const skill = defineTool({
  name: 'skill',
  kind: 'other',
  description: "Loads the instructions of one of the user's skills.",
  input: z.object({ name: z.string() }),
  title: ({ name }) => `Load the skill ${name}`,
  async run({ name }, { skills }) {
    const found = findSkill(skills, name);
    if (found) return { text: found.instruction };
    throw new UserError(
      `There is no skill "${name}".`,
      `The skills are: ${skills.map((each) => each.name).join(', ') || 'none'}.`,
    );
  },
});
