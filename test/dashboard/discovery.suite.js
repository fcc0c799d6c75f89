import { beforeAll, expect, test } from 'vitest';
import { range } from '../support/rig.js';
import { button, page, seen, skipDebounce, stage } from './stage.js';

beforeAll(() => stage.reset());

test('from an unknown Redis: pick a family, see its documents, register it and search', async () => {
  for (const n of range(20))
    await stage.redis.hset(`car:${n}`, { name: `<b>car ${n}`, mpg: n || 'None', password: 'hunter2' });
  await stage.redis.set('session:1', 'hunter2');
  const region = (name) => page.getByRole('region', { name });
  await page.goto(`${stage.sidecar.url}/#new`);
  await seen(region('Families of keys').getByText('These look like sessions'));
  await button(page, 'Use car:*').click();
  await skipDebounce(page);
  await seen(region('Families of keys').getByText('"mpg" is cast to integer'));
  await seen(region('Preview').getByText('"name": "<b>car').first());
  expect(await page.getByLabel('Name', { exact: true }).inputValue()).toBe('car');
  expect(await page.innerText('body')).not.toContain('hunter2');

  const name = stage.indexOf('cars');
  await page.getByLabel('Name', { exact: true }).fill(name);
  await button(page, 'Create river').click();
  await seen(region('Search'));
  await stage.flush(name);
  await page.getByLabel('Query').fill('mpg:>9');
  await page.keyboard.press('Enter');
  await seen(region('Search').getByText('10 documents found'));
  await page.getByLabel('Query').fill('mpg:(');
  await page.keyboard.press('Enter');
  await seen(region('Search').getByRole('alert'));
});
