import { afterAll } from 'vitest';
import { closeBrowser } from './viewer';

afterAll(closeBrowser);
