export interface Skill {
  name: string;
  description: string;
  instruction: string;
}

/** The app's key in `_meta`. */
export const APP_META = 'thunderbird.net/thunderbolt';

const bare = (name: string): string => name.trim().replace(/^\//, '');

function isSkill(value: Partial<Skill> | null): value is Omit<Skill, 'description'> & Partial<Skill> {
  return typeof value?.name === 'string' && typeof value.instruction === 'string';
}

/** The skills that a request carries, or `undefined` if it says nothing of them. */
export function readSkills(meta: Record<string, unknown> | null | undefined): Skill[] | undefined {
  const { skills } = (meta?.[APP_META] ?? {}) as { skills?: unknown };
  if (!Array.isArray(skills)) return undefined;
  return skills.filter(isSkill).map(({ name, description, instruction }) => ({
    name: bare(name),
    description: `${description ?? ''}`,
    instruction,
  }));
}

export function findSkill(skills: readonly Skill[], name: string): Skill | undefined {
  const wanted = bare(name);
  return (
    skills.find((skill) => skill.name === wanted) ??
    skills.find((skill) => skill.name.toLowerCase() === wanted.toLowerCase())
  );
}
